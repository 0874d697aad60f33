"""One module or package for each structure set format. `base` defines the interface, and `table` lists them."""
