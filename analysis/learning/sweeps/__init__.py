"""Many runs of any kind, as a grid of settings × seeds, on local processes or on Dask."""
