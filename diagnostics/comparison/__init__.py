"""A posterior beside single graphs or the true one."""
