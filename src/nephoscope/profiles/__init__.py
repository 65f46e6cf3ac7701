"""Camera profiles: what is known of one camera."""
