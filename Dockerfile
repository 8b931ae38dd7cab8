FROM python:3.15-slim

RUN --mount=target=/source pip install --no-cache-dir --constraint /source/requirements.lock "/source[parquet]" \
    && useradd --uid 10001 --create-home decimal \
    && install --directory --owner decimal --mode 700 /data

USER 10001
WORKDIR /data
ENV DECIMAL_DATA_DIR=/data
VOLUME /data
EXPOSE 8000
ENTRYPOINT ["decimal-web"]
CMD ["serve", "--host", "0.0.0.0"]
