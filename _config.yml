title: The CBT book
author: The CBT book developers
copyright: "2027"
only_build_toc_files: true
exclude_patterns: [".*", _build, benchmarks, cbtlib, docs, lab, notebooks, tests]
bibtex_bibfiles: [book/references.bib]

execute:
  execute_notebooks: "off" # papermill has run them

parse:
  myst_enable_extensions: [amsmath, colon_fence, deflist, dollarmath]

html:
  use_multitoc_numbering: false

sphinx:
  extra_extensions:
    - sphinx.ext.autodoc
    - sphinx-mathjax-offline
    - cbtlib.publishing.links
    - cbtlib.publishing.website
  config:
    autodoc_typehints: none
    autodoc_member_order: bysource
    autodoc_default_options:
      exclude-members: set_fit_request, set_transform_request, set_score_request # scikit-learn adds these
    default_role: literal
    smartquotes: false # they would rewrite names from people's files
    bibtex_reference_style: author_year
    bibtex_default_style: labelled-as-cited
    myst_heading_anchors: 3
    nb_render_markdown_format: myst
    html_context:
      default_mode: auto
    html_favicon: book/_static/favicon.svg
    html_static_path: [book/_static]
    html_css_files: [book.css]
    html_js_files: [download.js, phone.js]
    copybutton_prompt_text: '>>> |\.\.\. ' # Copy takes an example's code, without prompts or outputs
    copybutton_prompt_is_regexp: true
    html_copy_source: false
    html_theme_options:
      navbar_persistent: []
      home_page_in_toc: true
      use_download_button: false # each chapter has its own, which works from a folder too
      logo:
        text: The CBT book
    # The build adds cbt_repository and cbt_commit here, from git.
