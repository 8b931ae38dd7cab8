document.documentElement.classList.toggle("dark-mode", matchMedia("(prefers-color-scheme: dark)").matches);

const domNode = document.getElementById("reference");
SwaggerUIBundle({ domNode, url: domNode.dataset.url, filter: true, docExpansion: "none", tagsSorter: "alpha", defaultModelsExpandDepth: 0, validatorUrl: null });
