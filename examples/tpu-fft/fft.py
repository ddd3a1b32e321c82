"""Transforms a cube that is spread over all chips, there and back, until it is stopped."""

import argparse
import time

import jax
import jax.numpy as jnp
import numpy as np
from jax.sharding import Mesh, NamedSharding, PartitionSpec

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--cube-size", type=int, default=512)
size = parser.parse_args().cube_size

jax.distributed.initialize()
jax.profiler.start_server(8466)  # where the `tpu` profiler looks
slabs = NamedSharding(Mesh(np.array(jax.devices()), ("x",)), PartitionSpec("x"))

make = jax.jit(lambda: jax.random.normal(jax.random.key(0), (size,) * 3, jnp.complex64), out_shardings=slabs)
round_trip = jax.jit(lambda cube: jnp.fft.ifftn(jnp.fft.fftn(cube)), out_shardings=slabs)
cube = round_trip(make()).block_until_ready()  # compiles

REPEATS = 10
while True:
    start = time.perf_counter()
    for _ in range(REPEATS):
        cube = round_trip(cube)
    cube.block_until_ready()
    if jax.process_index() == 0:
        print(f"FFT and inverse: {(time.perf_counter() - start) * 1000 / REPEATS:.3f} ms", flush=True)
