"""Simulated pictures with known answers, for training and benchmarks. Every function takes its generator."""
