FROM python:3.12-slim

# cpu or gpu. The GPU wheels bring their own CUDA libraries, so one base image serves both.
ARG DEVICE=cpu
ENV PIP_NO_CACHE_DIR=1 PIP_DISABLE_PIP_VERSION_CHECK=1 PIP_ROOT_USER_ACTION=ignore PYTHONUNBUFFERED=1

WORKDIR /source
COPY requirements requirements
RUN pip install --no-deps -r requirements/${DEVICE}.txt
COPY . .
RUN pip install --no-deps .

RUN useradd --uid 10001 --create-home resight && install -d -o resight -m 700 /data /backups
USER 10001
WORKDIR /data
ENV RESIGHT_HOST=0.0.0.0 RESIGHT_PORT=8000 RESIGHT_DATA_DIR=/data
VOLUME /data
EXPOSE 8000

# A large gallery takes a while to load into the index.
HEALTHCHECK --interval=10s --timeout=5s --start-period=10m \
  CMD ["python", "-c", "import os, urllib.request; urllib.request.urlopen('http://127.0.0.1:' + os.environ['RESIGHT_PORT'] + '/health')"]
CMD ["resight", "serve"]
