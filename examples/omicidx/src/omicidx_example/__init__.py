"""An offline index of made-up genomics records."""
