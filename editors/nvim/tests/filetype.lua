-- What works without the server: the file type, colours, comments and indentation.
local t = require('helpers')

vim.lsp.enable('lane', false)
local program = [[
package shop
import "stats.lane"

const side := 2 ** pi

func grid(m Matrix) Column {
    and := m @ m
    return and[0] > side or (m < inf)
}

func main() replay Float {
    @bless(0x1F) prices := source(count: 1.5e3) // a "note"
    func := scan(prices, order: blocks)
    tree := iterate(times: 3, from: func, with: (x2, tick) => {
        return x2 / 2
    })
    return tree
}]]
t.open('shop.lane', program)
t.equal(vim.bo.filetype, 'lane')
t.equal(vim.bo.commentstring, '// %s')

for text, group in pairs({
  ['package'] = 'laneKeyword',
  ['import'] = 'laneImport',
  ['stats.lane'] = 'laneString',
  ['func main'] = 'laneKeyword',
  ['main'] = 'laneCall',
  ['replay'] = 'laneQualifier',
  ['Float'] = 'laneType',
  ['bless'] = 'laneBless',
  ['1F'] = 'laneNumber',
  ['e3'] = 'laneNumber',
  [':='] = 'laneOperator',
  ['count'] = 'laneLabel',
  ['note'] = 'laneComment',
  ['blocks'] = 'laneOrder',
  ['/ 2'] = 'laneOperator',
  ['return'] = 'laneKeyword',
  ['const'] = 'laneKeyword',
  ['**'] = 'laneOperator',
  ['@ m'] = 'laneOperator',
  ['pi'] = 'lanePredefined',
  ['Matrix'] = 'laneType',
  ['or ('] = 'laneLogical',
  -- These are plain names.
  ['and :='] = '',
  ['and[0]'] = '',
  ['prices :='] = '',
  ['func :='] = '',
  ['tree :='] = '',
  ['2, tick'] = '',
}) do
  local row, column = t.place(text)
  t.equal({ text, vim.fn.synIDattr(vim.fn.synID(row + 1, column + 1, 1), 'name') }, { text, group })
end

vim.cmd('silent %left')
vim.cmd('silent normal! gg=G')
t.equal(table.concat(vim.fn.getline(1, '$'), '\n'), program)
