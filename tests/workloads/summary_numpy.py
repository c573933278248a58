"""A pipeline in which `pairwise_distances` is the function to fix."""

import json

import numpy


def load(count):
    text = json.dumps(numpy.random.default_rng(1).random((count, 40)).tolist())
    return numpy.array(json.loads(text))


def pairwise_distances(points):
    return numpy.sqrt(((points[:, None, :] - points[None, :, :]) ** 2).sum(axis=2))


def nearest(distances):
    return numpy.argsort(distances, axis=1)[:, 1]


def main():
    points = load(500)
    for _ in range(16):
        nearest(pairwise_distances(points))


main()
