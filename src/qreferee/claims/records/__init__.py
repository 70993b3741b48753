"""Whether stored records are whole, and published ones come out again."""
