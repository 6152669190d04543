# Runs the service, and the learning worker if it is asked for, on one NVIDIA GPU. Needs the NVIDIA Container Toolkit.
services:
  resight:
    build:
      args:
        DEVICE: gpu
    image: resight:gpu
    environment:
      RESIGHT_DEVICE: cuda
    deploy: &one-gpu
      resources:
        reservations:
          devices:
            - driver: nvidia
              count: 1
              capabilities: [gpu]

  learner:
    deploy: *one-gpu
