"""Seeded manifests as people and Helm write them: mostly valid, with fields left out, null, empty or oddly spelt."""
import copy
import random
from typing import Any, Callable

from support.documents import Document, custom_resource_definition

IMAGES = ["nginx", "nginx:latest", "nginx:1.27", "registry.example.com:5000/shop/web", "a/b/c:v1", "web:latest-1",
          "registry.example.com:5000/web:latest", "web@sha256:" + "a" * 64, "web:latest@sha256:" + "b" * 64,
          "${IMAGE}", "shop/WEB:latest"]
CPUS = [1, 2, 0.5, 0.1, 1.5, "1000m", "250m", "0.25", "1.234", "+1", "01", "0.0001", "1e-1", "1500m", "2.", ".5", "0"]
SIZES = ["1Gi", "1024Mi", "1.5Gi", "0.5Ki", "2048Ki", "1000M", "1G", "1.234k", 1048576, "1e9", "12e6", "1E3", "129e6",
         "100Mi", "128974848", "1.1Gi", "8Ti", "1000Ki", "0.1Mi", "1500k", "123456789012345678901", "1Ei"]
CONTAINER_PARTS: list[Document] = [
    {"imagePullPolicy": "Never"}, {"command": ["run"], "args": ["-v", ""]}, {"tty": True, "stdin": True},
    {"ports": [{"containerPort": 8080}, {"containerPort": 53, "protocol": "UDP", "name": "dns"}]},
    {"env": [{"name": "A", "value": ""}, {"name": "B", "valueFrom": {"fieldRef": {"fieldPath": "metadata.name"}}},
             {"name": "C", "valueFrom": {"resourceFieldRef": {"resource": "limits.cpu"}}},
             {"name": "D", "valueFrom": {"resourceFieldRef": {"resource": "limits.cpu", "divisor": "0.001"}}},
             {"name": "E", "valueFrom": {"secretKeyRef": {"name": "s", "key": "k"}}}]},
    {"envFrom": [{"configMapRef": {"name": "settings"}}]},
    {"securityContext": {"privileged": False, "runAsUser": 0, "capabilities": {"drop": ["ALL"]}}},
    {"securityContext": {"allowPrivilegeEscalation": False, "seccompProfile": {"type": "RuntimeDefault"}}},
    {"terminationMessagePolicy": "FallbackToLogsOnError"},
]
RUNNING_PARTS: list[Document] = [
    {"livenessProbe": {"httpGet": {"port": "http"}}}, {"startupProbe": {"grpc": {"port": 9000}}},
    {"readinessProbe": {"tcpSocket": {"port": 80}, "periodSeconds": 3}},
    {"livenessProbe": {"exec": {"command": ["a"]}}},
    {"lifecycle": {"preStop": {"httpGet": {"port": 80}}, "postStart": {"sleep": {"seconds": 1}}}},
]
VOLUMES: list[Document] = [
    {}, {"emptyDir": {}}, {"emptyDir": {"sizeLimit": "1024Mi", "medium": "Memory"}}, {"hostPath": {"path": "/var"}},
    {"configMap": {"name": "a"}}, {"secret": {"secretName": "a", "defaultMode": 256}},
    {"nfs": {"server": "a", "path": "/"}},
    {"persistentVolumeClaim": {"claimName": "a"}}, {"csi": {"driver": "a.example.com"}},
    {"downwardAPI": {"items": [{"path": "a", "fieldRef": {"fieldPath": "metadata.labels"}}]}},
    {"projected": {"sources": [{"serviceAccountToken": {"path": "token"}}, {"configMap": {"name": "a"}}]}},
    {"ephemeral": {"volumeClaimTemplate": {"spec": {"accessModes": ["ReadWriteOnce"],
                                                    "resources": {"requests": {"storage": "0.5Gi"}}}}}},
    {"iscsi": {"targetPortal": "127.0.0.1", "iqn": "iqn.2001-04.com.example:a", "lun": 0}},
    {"azureDisk": {"diskName": "a", "diskURI": "https://a.example.com/a"}}, {"rbd": {"monitors": ["a"], "image": "a"}},
]
TERM = {"topologyKey": "zone", "labelSelector": {"matchLabels": {"app": "web"}}}
POD_PARTS: list[Document] = [
    {"hostNetwork": True}, {"hostPID": True}, {"serviceAccountName": "web"}, {"serviceAccount": "old"},
    {"automountServiceAccountToken": False}, {"enableServiceLinks": False}, {"nodeSelector": {"disk": "ssd"}},
    {"securityContext": {"runAsNonRoot": True, "fsGroup": 0, "supplementalGroups": [1]}}, {"dnsPolicy": "Default"},
    {"tolerations": [{"operator": "Exists"}]},
    {"tolerations": [{"key": "gpu", "value": "yes", "effect": "NoSchedule"}]},
    {"tolerations": [{"key": "node.kubernetes.io/not-ready", "operator": "Exists", "effect": "NoExecute"}]},
    {"affinity": {"podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [TERM]}}},
    {"affinity": {"podAffinity": {"preferredDuringSchedulingIgnoredDuringExecution": [
        {"weight": 1, "podAffinityTerm": {**TERM, "matchLabelKeys": ["tier"], "mismatchLabelKeys": ["team"]}}]}}},
    {"topologySpreadConstraints": [{**TERM, "maxSkew": 1, "whenUnsatisfiable": "DoNotSchedule"}]},
    {"topologySpreadConstraints": [{**TERM, "maxSkew": 1, "whenUnsatisfiable": "ScheduleAnyway",
                                    "matchLabelKeys": ["tier", "absent"]}]},
    {"schedulingGates": [{"name": "wait"}]}, {"imagePullSecrets": [{"name": "pull"}]},
    {"terminationGracePeriodSeconds": 0}, {"resources": {"limits": {"cpu": "64", "memory": "7Ei"}}},
]
CLAIM = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1024Mi"}}}
WORKLOAD_PARTS: dict[str, list[Document]] = {
    "Deployment": [{"replicas": 0}, {"strategy": {"type": "Recreate"}}, {"strategy": {"type": "RollingUpdate"}},
                   {"strategy": {"rollingUpdate": {"maxSurge": 0}}}, {"paused": True}],
    "ReplicaSet": [{"replicas": 3}, {"minReadySeconds": 5}],
    "ReplicationController": [{"replicas": 3}, {"selector": {"app": "web"}}],
    "DaemonSet": [{"updateStrategy": {"type": "OnDelete"}}, {"updateStrategy": {"type": "RollingUpdate"}},
                  {"updateStrategy": {"rollingUpdate": {"maxUnavailable": "10%"}}},
                  {"updateStrategy": {"type": "OnDelete", "rollingUpdate": {}}}],
    "StatefulSet": [{"serviceName": "web"}, {"updateStrategy": {"type": "OnDelete"}}, {"ordinals": {"start": 1}},
                    {"updateStrategy": {"type": "RollingUpdate"}}, {"updateStrategy": {"rollingUpdate": {}}},
                    {"volumeClaimTemplates": [{"metadata": {"name": "data"}, "spec": CLAIM}]},
                    {"persistentVolumeClaimRetentionPolicy": {"whenDeleted": "Delete"}}],
    "Job": [{"parallelism": 2}, {"completions": 3}, {"backoffLimit": 0}, {"ttlSecondsAfterFinished": 0},
            {"completionMode": "Indexed", "completions": 2, "backoffLimitPerIndex": 1},
            {"manualSelector": True, "selector": {"matchLabels": {"app": "web"}}},
            {"podFailurePolicy": {"rules": [{"action": "Ignore", "onPodConditions": [{"type": "DisruptionTarget"}]}]}}],
}
SERVICE_PARTS: list[Document] = [
    {"type": "NodePort"}, {"type": "LoadBalancer"}, {"type": "LoadBalancer", "externalTrafficPolicy": "Local"},
    {"type": "ExternalName", "externalName": "example.com"}, {"clusterIP": "None"}, {"selector": {"app": "web"}},
    {"sessionAffinity": "ClientIP"}, {"sessionAffinityConfig": {"clientIP": {"timeoutSeconds": 5}}},
    {"externalIPs": ["192.0.2.1"]}, {"ipFamilyPolicy": "PreferDualStack"}, {"clusterIP": "127.64.3.3"},
    {"ports": [{"port": 80, "name": "a", "targetPort": "http"}, {"port": 53, "name": "b", "protocol": "UDP"}]},
]
ROLE = {"kind": "ClusterRole", "name": "view"}
SUBJECTS = [{"kind": "User", "name": "ada"}, {"kind": "ServiceAccount", "name": "a", "namespace": "shop"}]
TARGET = {"scaleTargetRef": {"apiVersion": "apps/v1", "kind": "Deployment", "name": "web"}, "maxReplicas": 5}
BACKEND = {"service": {"name": "web", "port": {"number": 80}}}
OTHERS: list[tuple[str, str, Document]] = [
    ("v1", "Namespace", {}), ("v1", "Namespace", {"spec": {"finalizers": ["example.com/a"]}}),
    ("v1", "ConfigMap", {"data": {"a": "b", "c": None}}), ("v1", "ServiceAccount", {}),
    ("v1", "Secret", {"data": {"a": "Yg==", "b": "Yg=="}, "stringData": {"b": "plain"}}),
    ("v1", "PersistentVolumeClaim", {"spec": CLAIM}),
    ("autoscaling/v1", "HorizontalPodAutoscaler", {"spec": TARGET}),
    ("autoscaling/v2", "HorizontalPodAutoscaler",
     {"spec": {**TARGET, "behavior": {"scaleUp": {"selectPolicy": "Min"}}}}),
    ("policy/v1", "PodDisruptionBudget", {"spec": {"maxUnavailable": 0, "selector": {}}}),
    ("networking.k8s.io/v1", "NetworkPolicy", {"spec": {"egress": [{"ports": [{"port": 53}]}]}}),
    ("networking.k8s.io/v1", "Ingress", {"spec": {"rules": [{"http": {"paths": [
        {"path": "/", "pathType": "Prefix", "backend": BACKEND}]}}]}}),
    ("rbac.authorization.k8s.io/v1", "Role", {"rules": [{"apiGroups": [""], "resources": ["pods"], "verbs": ["get"]}]}),
    ("rbac.authorization.k8s.io/v1", "ClusterRole", {}),
    ("rbac.authorization.k8s.io/v1", "RoleBinding", {"roleRef": ROLE, "subjects": SUBJECTS}),
    ("rbac.authorization.k8s.io/v1", "ClusterRoleBinding", {"roleRef": ROLE, "subjects": SUBJECTS}),
]

PART = {"type": "object", "properties": {"size": {"type": "integer", "default": 1}, "name": {"type": "string"}}}
WIDGET_SPEC: Document = {"type": "object", "default": {}, "properties": {
    "colour": {"type": "string", "default": "grey"}, "note": {"type": "string", "nullable": True, "default": "none"},
    "shiny": {"type": "boolean"}, "main": PART, "spare": {**PART, "default": {}},
    "parts": {"type": "array", "items": PART}, "named": {"type": "object", "additionalProperties": PART},
    "free": {"type": "object", "x-kubernetes-preserve-unknown-fields": True, "properties": {"known": PART}},
    "inner": {"type": "object", "x-kubernetes-embedded-resource": True, "properties": {"spec": PART}}}}
WIDGET_PARTS: list[Document] = [
    {"colour": None}, {"colour": ""}, {"note": None}, {"shiny": False}, {"shiny": None}, {"undeclared": 1},
    {"main": {}}, {"main": None}, {"spare": None}, {"parts": [{}, {"size": 0, "extra": 1}, {"size": None}]},
    {"parts": []}, {"named": {"a": {"name": None}, "b": None}},
    {"free": {"any": {"b": None}, "c": None, "known": {"x": 1}}},
    {"inner": {"apiVersion": "v1", "kind": "A", "metadata": {"name": "a"}, "spec": {"x": 1}, "other": 1}},
]

# A server with its default feature gates drops these, or makes them up. The manual lists both sorts.
LEFT_ALONE = {"hostnameOverride", "restartPolicyRules", "fileKeyRef", "podCertificate", "clusterTrustBundle", "image",
              "stopSignal", "tolerance", "dataSource", "dataSourceRef", "managedFields", "uid", "resourceVersion",
              "generation", "status", "maxUnavailable", "priority", "preemptionPolicy"}


def widget_definition() -> Document:
    definition = custom_resource_definition("sent.example.com", "Widget", "widgets")
    version: Document = definition["spec"]["versions"][0]
    version["subresources"] = {"status": {}}
    version["schema"] = {"openAPIV3Schema": {"type": "object", "properties": {"spec": WIDGET_SPEC, "status": PART}}}
    return definition


class Generator:
    def __init__(self, seed: int, definitions: dict[str, Document]) -> None:
        """`definitions` are those of the API server's OpenAPI document."""
        self.random = random.Random(seed)
        self.definitions = definitions
        self.by_kind = {(f"{each['group']}/{each['version']}".lstrip("/"), each["kind"]): schema
                        for schema in definitions.values()
                        for each in schema.get("x-kubernetes-group-version-kind", [])}

    def some_of(self, parts: list[Document], most: int = 3) -> Document:
        chosen = self.random.sample(parts, self.random.randint(0, min(most, len(parts))))
        return {key: value for part in chosen for key, value in part.items()}

    def resources(self) -> Document:
        amounts = self.some_of([{"cpu": self.random.choice(CPUS)}, {"memory": self.random.choice(SIZES)},
                                {"ephemeral-storage": self.random.choice(SIZES)}])
        return self.random.choice([{}, {"limits": amounts}, {"requests": amounts},
                                   {"limits": amounts, "requests": {"cpu": "0"}}])

    def container(self, name: str, *more: Document) -> Document:
        return {"name": name, "image": self.random.choice(IMAGES), **self.some_of([*CONTAINER_PARTS, *more]),
                **self.some_of([{"resources": self.resources()}])}

    def template(self) -> Document:
        volumes = [{"name": f"v{n}", **each} for n, each in enumerate(self.random.sample(VOLUMES, 2))]
        starting = [self.container("first", {"restartPolicy": "Always"}), self.container("second")]
        profile = self.random.choice(["runtime/default", "unconfined", "localhost/strict"])
        annotations = {"container.apparmor.security.beta.kubernetes.io/main": profile}
        containers = [self.container(name, *RUNNING_PARTS) for name in ("main", "side")[:self.random.randint(1, 2)]]
        return {"metadata": {"labels": {"app": "web", **self.some_of([{"tier": "gold", "team": "a"}])},
                             **self.some_of([{"annotations": annotations}, {"creationTimestamp": None}])},
                "spec": {"containers": containers, **self.some_of(POD_PARTS),
                         **self.some_of([{"volumes": volumes}, {"initContainers": starting}])}}

    def workload_spec(self, kind: str) -> Document:
        spec: Document = {"template": self.template()}
        if kind == "Job":
            spec["template"]["spec"]["restartPolicy"] = "Never"
            if self.random.random() < 0.3:
                del spec["template"]["metadata"]
        elif kind != "ReplicationController":
            spec["selector"] = {"matchLabels": {"app": "web"}}
        return {**spec, **self.some_of(WORKLOAD_PARTS[kind])}

    def body(self) -> tuple[str, str, Document]:
        kind = self.random.choice(list(WORKLOAD_PARTS))
        version = {"Job": "batch/v1", "ReplicationController": "v1"}.get(kind, "apps/v1")
        makers: list[Callable[[], tuple[str, str, Document]]] = [
            lambda: ("v1", "Pod", self.template()),
            lambda: (version, kind, {"spec": self.workload_spec(kind)}),
            lambda: ("batch/v1", "CronJob", {"spec": {"schedule": "@daily",
                                                      "jobTemplate": {"spec": self.workload_spec("Job")}}}),
            lambda: ("v1", "Service", {"spec": {"ports": [{"port": 80}], **self.some_of(SERVICE_PARTS)}}),
            lambda: ("sent.example.com/v1", "Widget", self.some_of([{"spec": self.some_of(WIDGET_PARTS, 6)},
                                                                    {"status": {"size": 2}}, {"other": 1}], 3)),
            lambda: self.random.choice(OTHERS),
        ]
        return self.random.choices(makers, [6, 7, 1, 3, 2, 3])[0]()

    def blank_some(self, value: Any, schema: Document) -> None:
        """Here and there, writes an absent field as null or as empty."""
        schema = self.definitions.get(schema.get("$ref", "").split("/")[-1], schema)
        for item in value if isinstance(value, list) else ():
            self.blank_some(item, schema["items"])
        properties = schema.get("properties", {}) if isinstance(value, dict) else {}
        for field in sorted(set(properties) - LEFT_ALONE):
            if field in value:
                self.blank_some(value[field], properties[field])
            elif self.random.random() < 0.02:
                empty = {"string": "", "integer": 0, "boolean": False, "array": [], "object": {}}
                value[field] = self.random.choice([None, empty.get(properties[field].get("type", "object"))])

    def manifest(self, number: int) -> Document:
        version, kind, fields = copy.deepcopy(self.body())
        name = {"generateName": f"m{number}-"} if self.random.random() < 0.05 else {"name": f"m{number}"}
        metadata = {**name, **fields.pop("metadata", {}), **self.some_of([{"namespace": "default"}, {}, {}], 1)}
        if kind != "Pod":
            metadata.update(self.some_of([{"labels": {"team": "a"}}, {"annotations": {"a": None}}, {}, {}], 1))
        manifest = {"apiVersion": version, "kind": kind, "metadata": metadata, **fields}
        self.blank_some(manifest, self.by_kind.get((version, kind), {}) if kind != "Widget" else {})
        return manifest
