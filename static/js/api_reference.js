const domNode = document.getElementById("reference");
SwaggerUIBundle({ domNode, url: domNode.dataset.url, deepLinking: true, validatorUrl: null });
