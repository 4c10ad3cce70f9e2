"""Side-by-side benchmarks of stumpwise and its peers; see README.md."""
