USER 0
RUN { command -v ip && command -v nft; } \
    || { apt-get update && apt-get install --yes --no-install-recommends iproute2 nftables; } \
    || apk add --no-cache iproute2 nftables
