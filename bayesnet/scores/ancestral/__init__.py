"""The likelihood of graphs with bidirected edges."""
