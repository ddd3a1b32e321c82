"""Trains a small network on all visible GPUs, and traces a few of its steps."""

import argparse

import tensorflow as tf


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trace-dir", required=True)
    trace_dir: str = parser.parse_args().trace_dir

    with tf.distribute.MirroredStrategy().scope():
        model = tf.keras.Sequential([tf.keras.layers.Dense(4096, activation="relu"), tf.keras.layers.Dense(1)])
        model.compile(optimizer="sgd", loss="mse")

    data = tf.data.Dataset.from_tensors((tf.random.normal([512, 1024]), tf.random.normal([512, 1]))).repeat(50)
    # The first steps are left out, since they are mostly compilation.
    model.fit(data, callbacks=[tf.keras.callbacks.TensorBoard(trace_dir, profile_batch="10,20")])


if __name__ == "__main__":
    main()
