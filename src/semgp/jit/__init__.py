"""Compile and cache policy, random streams, vector maths and threads."""
