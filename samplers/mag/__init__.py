"""The posterior over maximal ancestral graphs, which allow for hidden common causes."""
