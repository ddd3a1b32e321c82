"""Fits a small model on all ranks. It resumes from its checkpoint, and on USR1 it saves one and exits with 75."""

import argparse
import os
import signal
import sys
import threading
from pathlib import Path

import torch
import torch.distributed as dist

UNFINISHED = 75  # any status but 0, which would mean that the work is done
SAVE_EVERY = 10_000  # a node can fail without a warning


def save(path: Path, model: torch.nn.Module, optimizer: torch.optim.Optimizer, iteration: int) -> None:
    if dist.get_rank() == 0:
        # The old checkpoint stays until the new one is whole.
        draft = path.with_suffix(".part")
        torch.save({"model": model.state_dict(), "optimizer": optimizer.state_dict(), "iteration": iteration}, draft)
        draft.replace(path)
    # torchrun stops all workers as soon as one fails, so none may leave before this point.
    dist.barrier()


def main() -> int:
    warned = threading.Event()
    signal.signal(signal.SIGUSR1, lambda *_: warned.set())
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--iterations", type=int, required=True)
    parser.add_argument("--checkpoint", type=Path, required=True)
    arguments = parser.parse_args()

    device = torch.device("cpu")
    if torch.cuda.is_available():
        device = torch.device("cuda", int(os.environ["LOCAL_RANK"]))
        torch.cuda.set_device(device)
    dist.init_process_group("nccl" if device.type == "cuda" else "gloo")
    model = torch.nn.parallel.DistributedDataParallel(torch.nn.Linear(32, 1).to(device))
    optimizer = torch.optim.SGD(model.parameters(), lr=0.01, momentum=0.9)
    iteration = 0
    if arguments.checkpoint.exists():
        state = torch.load(arguments.checkpoint, map_location=device)
        model.load_state_dict(state["model"])
        optimizer.load_state_dict(state["optimizer"])
        iteration = state["iteration"]
    print(f"rank {dist.get_rank()} starts at iteration {iteration}", flush=True)

    def loss() -> torch.Tensor:
        inputs = torch.randn(64, 32, device=device)
        return torch.nn.functional.mse_loss(model(inputs), inputs.sum(dim=1, keepdim=True))

    while iteration < arguments.iterations:
        optimizer.zero_grad()
        loss().backward()
        optimizer.step()
        iteration += 1
        # The ranks are warned a moment apart, but must all stop after the same iteration.
        any_warned = torch.tensor(int(warned.is_set()), device=device)
        dist.all_reduce(any_warned)
        if any_warned or iteration % SAVE_EVERY == 0 or iteration == arguments.iterations:
            save(arguments.checkpoint, model, optimizer, iteration)
        if any_warned:
            break

    is_finished = iteration >= arguments.iterations
    with torch.no_grad():
        report = f"final loss {loss().item():.3e}" if is_finished else f"saved at iteration {iteration}"
    if dist.get_rank() == 0:
        print(report, flush=True)
    dist.destroy_process_group()
    return 0 if is_finished else UNFINISHED


if __name__ == "__main__":
    sys.exit(main())
