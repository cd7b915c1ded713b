apiVersion: v1
kind: Namespace
metadata:
  name: reeve
  labels: {pod-security.kubernetes.io/enforce: restricted}
---
apiVersion: v1
kind: ServiceAccount
metadata: {name: reeve, namespace: reeve}
---
# What the backend calls, and no more. It makes a namespace for each environment, so this is a cluster's role.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: reeve}
rules:
  - {apiGroups: [""], resources: [namespaces], verbs: [get, create, patch, delete]}
  - {apiGroups: [""], resources: [pods], verbs: [get, list, watch, create, patch, delete]}
  - {apiGroups: [""], resources: [pods/exec, pods/portforward], verbs: [get, create]}
  - {apiGroups: [""], resources: [pods/log], verbs: [get]}
  - {apiGroups: [""], resources: [services, persistentvolumeclaims], verbs: [list, watch, create, patch, delete]}
  - {apiGroups: [""], resources: [secrets], verbs: [get, create, patch, delete, deletecollection]}
  - {apiGroups: [networking.k8s.io], resources: [networkpolicies], verbs: [list, watch, create, patch, delete]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: reeve}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: reeve}
subjects: [{kind: ServiceAccount, name: reeve, namespace: reeve}]
---
# RBAC cannot say "only in namespaces named reeve-*". This does, for every write and every way into a pod.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: reeve}
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - {apiGroups: ["*"], apiVersions: ["*"], resources: ["*/*"], operations: ["*"]}
  matchConditions:
    - {name: is-reeve, expression: "request.userInfo.username == 'system:serviceaccount:reeve:reeve'"}
  validations:
    - expression: >-
        (request.resource.resource == 'namespaces' ? request.name : request.namespace).startsWith('reeve-')
      message: Reeve may change only the namespaces named reeve-*
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: reeve}
spec: {policyName: reeve, validationActions: [Deny]}
