"""Where a picture puts the nodes, and its SVG."""
