# Runs the service on one NVIDIA GPU. Needs the NVIDIA Container Toolkit.
services:
  resight:
    build:
      args:
        DEVICE: gpu
    image: resight:gpu
    environment:
      RESIGHT_DEVICE: cuda
    deploy:
      resources:
        reservations:
          devices:
            - driver: nvidia
              count: 1
              capabilities: [gpu]
