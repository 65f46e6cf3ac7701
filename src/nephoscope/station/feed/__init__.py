"""Where frames come from: a folder, a file or a camera's address."""
