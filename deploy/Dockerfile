# docker build -f deploy/Dockerfile -t streamclf:0.1.0 .

FROM python:3.11-slim-bookworm AS base
ENV PATH=/opt/streamclf/bin:$PATH

FROM base AS build
# liblinear builds from source.
RUN apt-get update && apt-get install -y --no-install-recommends g++
COPY . /src
WORKDIR /src
RUN python -m venv /opt/streamclf
RUN pip wheel --no-deps --wheel-dir dist .
RUN pip install --constraint constraints.txt "$(echo dist/*.whl)[registry]"
RUN cd /opt/streamclf/lib/python3.*/site-packages \
 && cp /src/deploy/image_cache.py /src/deploy/image_cpu.py . \
 && echo "import image_cpu" > image_cpu.pth
RUN python deploy/compile_kernels.py

FROM base
COPY --from=build /opt/streamclf /opt/streamclf
ENV HOME=/tmp NUMBA_CACHE_LOCATOR_CLASSES=image_cache.ReadOnly
ENV STREAMCLF_HTTP_HOST=0.0.0.0 STREAMCLF_HTTP_PORT=8000 STREAMCLF_LOG_FORMAT=json
USER 10001:10001
EXPOSE 8000 8080 8081
ENTRYPOINT ["streamclf"]
CMD ["worker"]
