"""PDF files: laid out for printing, shown as pictures, and filled in."""
