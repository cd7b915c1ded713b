# Replicas that build labs in their own cluster. PostgreSQL is yours to supply.
#
#   kubectl apply --kustomize deploy/kubernetes
#   kubectl --namespace reeve create secret generic reeve \
#       --from-file=database-url --from-literal=key="$(openssl rand -hex 32)"
#   kubectl --namespace reeve exec deployment/reeve -- reeve token create --role operator
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [access.yaml, server.yaml]
images:
  - {name: reeve, newName: reeve, newTag: latest} # Where you pushed what `../Dockerfile` builds.
