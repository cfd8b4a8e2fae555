"""Sphinx's settings. `sphinx-build -W docs build/site` builds the manual."""

import fastknots

project, release = "fastknots", fastknots.__version__
extensions = ["myst_parser", "sphinx.ext.autodoc", "sphinx.ext.napoleon"]
html_theme, html_show_copyright = "furo", False
myst_enable_extensions, myst_heading_anchors = ["dollarmath"], 3
autodoc_member_order, autodoc_typehints = "groupwise", "none"
napoleon_google_docstring = napoleon_use_param = napoleon_use_rtype = False
napoleon_custom_sections = [("Attributes", "params_style")]
default_role = "code"
