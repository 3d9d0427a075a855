version: "2"
linters:
  default: standard
  enable: [errorlint, misspell, revive, unconvert, unparam, gocritic]
  exclusions:
    presets: [std-error-handling]
formatters:
  enable: [gofmt]
