"""Structure MCMC: a chain on the DAGs themselves."""
