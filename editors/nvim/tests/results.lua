-- Results: the table and its plots, stale results, failures, the choice of a function, and slow runs.
local t = require('helpers')

local function result_window()
  return vim.iter(vim.api.nvim_list_wins()):find(function(window)
    return vim.b[vim.api.nvim_win_get_buf(window)].lane_generated
  end)
end

local function wait_for_bar(part)
  t.wait_for(('a bar with %q'):format(part), function()
    return vim.wo[result_window()].winbar:find(part, 1, true)
  end)
end

local function failures(buffer)
  return vim.tbl_filter(function(diagnostic)
    return diagnostic.source == 'lane run'
  end, vim.diagnostic.get(buffer))
end

vim.fn.writefile({ 'region,amount', 'North,0.1', 'South,7' }, 'sales.csv')
t.open(
  'sales.lane',
  [[
package sales
func main() Record[total Column, ramp Column, grid Matrix] {
    sales := table(file: "sales.csv")
    ramp := range(count: 24)
    return {total: fsum(sales.amount, key: sales.region), ramp, grid: reshape(range(count: 10), width: 5)}
}]]
)
local client = t.wait_for_server()
vim.cmd.LaneRun()
assert(t.wait_for_listing('North'):find('North +0%.1\n'))
wait_for_bar('Result of main')
local marks = vim.api.nvim_buf_get_extmarks(vim.api.nvim_win_get_buf(result_window()), -1, 0, -1, { details = true })
t.equal(
  vim.tbl_map(function(line)
    return line[1][1]
  end, marks[1][4].virt_lines),
  { 'ramp, from 0 to 23', '▁▁▁▂▂▂▃▃▃▄▄▄▅▅▅▆▆▆▇▇▇███', 'grid, from 0 to 9', '··░░▒', '▒▓▓██' }
)
vim.fn.append(1, '// edited')
wait_for_bar('Stale')
vim.cmd.LaneRun()
wait_for_bar('Result of main')
vim.cmd.LaneLower()
t.wait_for_listing('loop')
t.equal(vim.wo[result_window()].winbar, '')
vim.cmd('silent write')

-- A failure in an import is marked there and at the call, until either is edited.
t.open(
  'whole.lane',
  [[
package whole
func total(x Column[Float]) Float { return isum(x) }
func half() Float { return total(range(count: 9) / 2) }]]
)
local whole = vim.api.nvim_get_current_buf()
t.wait_for_server()
t.open('failing.lane', 'package failing\nimport "whole.lane"\nfunc main() Float { return whole.half() }')
t.wait_for_server()
for _, command in ipairs({ 'LaneRun', 'LaneVerify' }) do
  vim.cmd(command)
  t.wait_for('the mark', function()
    return failures(0)[1]
  end)
  t.wait_for_listing('whole.lane:2:44: `isum` adds whole numbers')
  t.equal({ failures(0)[1].lnum, failures(whole)[1].lnum, failures(whole)[1].col }, { 2, 1, 43 })
  t.contains(failures(whole)[1].message, 'adds whole numbers')
end
vim.api.nvim_buf_set_text(whole, 1, 43, 1, 44, { 'f' })
wait_for_bar('Stale')
t.equal(failures(), {})

-- Without a `main`, it asks.
vim.cmd.buffer(whole)
vim.ui.select = function(choices, _, choose)
  t.equal(choices, { 'half' })
  choose('half')
end
vim.cmd.LaneRun()
t.wait_for_listing('result  exact  18')
wait_for_bar('Result of half')

-- A slow run says how to stop it, and a newer one ends it. The lens takes the same way as the command.
vim.cmd('silent write')
t.open('slow.lane', 'package slow\nfunc main() Float { return sum(sin(indices(count: 1000000000000))) }')
t.wait_for_server()
vim.cmd.LaneRun()
t.wait_for_listing(':LaneCancel')
vim.cmd.LaneCancel()
t.wait_for_listing('cancelled')
local params = { textDocument = vim.lsp.util.make_text_document_params() }
client:exec_cmd(client:request_sync('textDocument/codeLens', params, 60000, 0).result[1].command, { bufnr = 0 })
t.wait_for_listing(':LaneCancel')
vim.fn.setline(2, 'func main() Float { return 42 }')
vim.cmd.LaneRun()
t.wait_for_listing('result  exact  42')
t.wait_for('the end of the older run', function()
  return not vim.iter(vim.tbl_values(client.requests)):any(function(request)
    return request.type == 'pending' and request.method == 'workspace/executeCommand'
  end)
end)
wait_for_bar('Result of main')
client:stop()
