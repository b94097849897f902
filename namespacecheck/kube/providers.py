"""A pod's service account, and auth-providers other than OIDC. Each raises ValueError with its reason.

The `kubernetes` package is imported late, since it takes longer to load than most commands take to run.
"""

from types import SimpleNamespace

from namespacecheck.kube.kubeconfig import Context
from namespacecheck.objects import Json


def in_cluster(name: str) -> Context:
    from kubernetes.config import ConfigException, incluster_config

    settings = SimpleNamespace(api_key={})
    try:
        incluster_config.load_incluster_config(settings)
    except (ConfigException, OSError) as error:
        raise ValueError(error) from error
    cluster = {"server": settings.host, "certificate-authority": settings.ssl_ca_cert}
    return Context(name, cluster, {"tokenFile": incluster_config.SERVICE_TOKEN_FILENAME})


def token_of(provider: Json) -> str:
    saved = provider.get("config") or {}
    if provider["name"] == "gcp" and saved.get("cmd-path"):
        return _from_gcloud(provider)
    token = saved.get("id-token") or saved.get("access-token")
    if not token:
        raise ValueError("its auth-provider has saved no token. Run any kubectl command to get one.")
    return str(token)


def _from_gcloud(provider: Json) -> str:
    """The package runs `cmd-path` if the saved token has expired. Given a dict, it saves nothing."""
    from kubernetes.config import ConfigException, load_kube_config_from_dict

    config = {
        "current-context": "only",
        "contexts": [{"name": "only", "context": {"cluster": "only", "user": "only"}}],
        "clusters": [{"name": "only", "cluster": {}}],
        "users": [{"name": "only", "user": {"auth-provider": provider}}],
    }
    settings = SimpleNamespace(api_key={})
    try:
        load_kube_config_from_dict(config, client_configuration=settings, persist_config=False)
    except (ConfigException, KeyError, TypeError) as error:
        raise ValueError(f"its auth-provider gave no token: {error}") from error
    return str(settings.api_key["BearerToken"]).removeprefix("Bearer ")
