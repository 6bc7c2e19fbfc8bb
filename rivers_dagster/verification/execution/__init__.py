"""`verify --run`: really executing some assets and triggers on both sides, and comparing the results."""
