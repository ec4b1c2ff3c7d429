# In .gitlab-ci.yml, write `include: .gitlab/irvet.yml`.
irvet:
  image: python:@PYTHON@-bookworm
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
    - if: $CI_COMMIT_BRANCH == $CI_DEFAULT_BRANCH
  variables:
    GIT_DEPTH: "0"
    PIP_CACHE_DIR: $CI_PROJECT_DIR/.cache/pip
  cache:
    key: {files: [requirements-irvet.txt]}
    paths: [.cache/pip]
  script:
    - apt-get update && apt-get install -y @SYSTEM_PACKAGES@
    - pip install -r requirements-irvet.txt@BUILD@
    - if [ -n "$CI_MERGE_REQUEST_DIFF_BASE_SHA" ]; then git worktree add -f .irvet-base "$CI_MERGE_REQUEST_DIFF_BASE_SHA"; fi
    - if [ -f .irvet-base/requirements-irvet.txt ]; then (cd .irvet-base && python -m venv .venv && .venv/bin/pip install -r requirements-irvet.txt@BUILD@); fi
    - if [ -d .irvet-base/.venv ]; then @GATE@ --base @BASE@; else @GATE@; fi
  artifacts:
    when: always
    # They hold nothing of a given model. irvet-findings may, so it stays on the runner.
    paths: [@REPORTS@]
    reports: {junit: @REPORTS@/junit.xml}
