" The listings of `lane lower`.

if exists('b:current_syntax')
  finish
endif

syntax match  laneplanNumber    /\<\d\+\%(\.\d*\)\=\%(e[-+]\=\d\+\)\=\>/
syntax match  laneplanTemporary /%\d\+/
syntax match  laneplanKernel    /\<\%(fold\|scan\|keyed\)_\w\+\>/
syntax match  laneplanKeyword   /^\s*\zs\%(given\|slot\|group\|loop\|iterate\|return\)\>/
syntax region laneplanString    start=/"/ skip=/\\./ end=/"/ end=/$/
syntax match  laneplanComment   "//.*" contains=laneplanKernel

highlight default link laneplanNumber    Number
highlight default link laneplanTemporary Identifier
highlight default link laneplanKernel    Function
highlight default link laneplanKeyword   Keyword
highlight default link laneplanString    String
highlight default link laneplanComment   Comment

let b:current_syntax = 'laneplan'
