" Few words are reserved: `func`, `sum` or `Float` can name a value. So most are matched by their place.
" Where two matches start together, the later one wins.

if exists('b:current_syntax')
  finish
endif

syntax match laneOperator  /:=\|=>\|[<>=!]=\|[-+*/<>@]/
syntax match laneNumber    /\<\%(0[xX]\x\+\|\d\+\%(\.\d*\)\=\%([eE][-+]\=\d\+\)\=\)/
syntax match laneType      /\<\%(Float\|Column\|Matrix\|Record\)\>\%(\s*:\)\@!/
syntax match lanePredefined /\.\@1<!\<\%(nan\|inf\|pi\)\>\%(\s*:\)\@!/
syntax match laneCall      /\<\h\w*\ze\s*(/
syntax match laneLabel     /\<\h\w*\ze\s*:=\@!/
syntax match laneOrderLabel /\<order\s*:=\@!/ nextgroup=laneOrder skipwhite skipnl
syntax match laneOrder     /\<\%(oracle\|blocks\|tree\)\>/ contained
syntax match laneBlankRowsLabel /\<blank_rows\s*:=\@!/ nextgroup=laneBlankRows skipwhite skipnl
syntax match laneBlankRows /\<\%(skip\|keep\)\>/ contained
syntax match laneMissingLabel /\<missing\s*:=\@!/ nextgroup=laneMissing skipwhite skipnl
syntax match laneMissing   /-\=\<\%(nan\|inf\)\>/ contained
syntax match laneKeyword   /^\s*\zs\<\%(func\|package\)\ze\s\+\h/
syntax match laneKeyword   /^\s*\zs\<const\ze\s\+\h\w*\s*:=/
" `and` and `or` are operators after a value or at the start of a line, and before a value.
syntax match laneLogical   /\%(\%(\w\|[])"]\)\s\+\|^\s*\)\@80<=\%(\<return\s\+\)\@80<!\<\%(and\|or\)\>\ze\s*\%([[:alnum:]_("[-]\|$\)/
syntax match laneImport    /\<import\ze\s*"/
syntax match laneBless     /@\s*bless\>/

syntax keyword laneKeyword   return
syntax keyword laneQualifier exact replay approx ungrounded

syntax match   laneEscape  /\\["\\]/ contained
syntax region  laneString  start=/"/ skip=/\\./ end=/"/ end=/$/ contains=laneEscape
syntax keyword laneTodo    TODO FIXME contained
syntax match   laneComment "//.*" contains=laneTodo,@Spell

highlight default link laneOperator   Operator
highlight default link laneLogical    Keyword
highlight default link lanePredefined Constant
highlight default link laneNumber     Number
highlight default link laneType       Type
highlight default link laneCall       Function
" Colour schemes give `Identifier` a colour like that of a class, so `laneLabel` stays plain.
highlight default link laneOrderLabel laneLabel
highlight default link laneOrder      Constant
highlight default link laneBlankRowsLabel laneLabel
highlight default link laneBlankRows  Constant
highlight default link laneMissingLabel laneLabel
highlight default link laneMissing    Number
highlight default link laneKeyword    Keyword
highlight default link laneImport     Include
highlight default link laneBless      PreProc
highlight default link laneQualifier  StorageClass
highlight default link laneEscape     SpecialChar
highlight default link laneString     String
highlight default link laneTodo       Todo
highlight default link laneComment    Comment

let b:current_syntax = 'lane'
