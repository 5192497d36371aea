"""The intermediate representation: what a model computes, independent of its framework and of any figure."""
