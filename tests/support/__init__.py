"""What the tests share. The C files here are linked into every unit test."""
