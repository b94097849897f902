"""Shows a result. The pages themselves are with what they report on, and their model in `namespacecheck`.

record -> masked document -> JSON or YAML
                          -> Page -> terminal, Markdown or HTML
"""
