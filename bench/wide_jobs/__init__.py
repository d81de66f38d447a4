"""The jobs of the wide benchmark. Each module has a table `JOBS`, whose functions set a job up in a `Stand`."""
