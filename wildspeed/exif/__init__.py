"""What a still's own metadata say of its time, camera and trigger."""
