"""What an ImageNet network sees of people and vehicles in a picture."""
