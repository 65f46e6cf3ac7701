"""What can be read from a scene, each as a plain function."""
