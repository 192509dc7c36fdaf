"""The engines that answer requests. They know nothing of PDFs."""
