"""Write a diagram, its layout or a graph in each output format."""
