"""One function per rule of the workflow: checked artifacts in, artifacts out."""
