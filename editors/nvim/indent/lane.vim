if exists('b:did_indent')
  finish
endif
let b:did_indent = 1

setlocal indentexpr=s:Indent(v:lnum) indentkeys=0},0),0],!^F,o,O
let b:undo_indent = 'setlocal indentexpr< indentkeys<'

" One step in after a line that ends by opening a bracket, one step out on a line that starts by closing one.
function! s:Indent(line) abort
  let above = prevnonblank(a:line - 1)
  let opens = substitute(getline(above), '//.*', '', '') =~# '[[({]\s*$'
  let closes = getline(a:line) =~# '^\s*[])}]'
  return max([0, indent(above) + (opens - closes) * shiftwidth()])
endfunction
