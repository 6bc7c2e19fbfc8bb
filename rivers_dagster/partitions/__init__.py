"""Sets of partitions as bits of an integer, and the mappings between them."""
