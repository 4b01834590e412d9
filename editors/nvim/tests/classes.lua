-- Names are coloured by class, and hints give the classes that are not written.
local t = require('helpers')

t.open(
  'classes.lane',
  [[
package classes

func main() Float {
    amounts := indices(count: 4096)
    pinned := sum(amounts, order: blocks)
    free := sum(amounts * 3)
    return pinned + free
}]]
)

local function wait_for_colour(name, group)
  t.wait_for(('%s on `%s`'):format(group, name), function()
    vim.cmd.redraw()
    return vim.iter(vim.inspect_pos(0, t.place(name)).semantic_tokens):any(function(token)
      return vim.api.nvim_get_hl(0, { name = token.opts.hl_group }).link == group
    end)
  end)
end

-- A colour scheme starts by clearing every group.
vim.cmd.colorscheme('habamax')
wait_for_colour('amounts', 'LaneExact')
wait_for_colour('pinned', 'LaneReplay')
wait_for_colour('free', 'LaneApprox')
local colours = vim.tbl_map(function(group)
  return vim.api.nvim_get_hl(0, { name = group, link = false }).fg
end, { 'LaneExact', 'LaneReplay', 'LaneApprox' })
t.equal(vim.tbl_count({ [colours[1]] = true, [colours[2]] = true, [colours[3]] = true }), 3)

vim.lsp.inlay_hint.enable()
t.wait_for('the hint', function()
  return vim.iter(vim.lsp.inlay_hint.get({ bufnr = 0 })):any(function(found)
    local hint = found.inlay_hint
    return hint.position.line == t.place('free') and vim.inspect(hint.label):find('approx') ~= nil
  end)
end)

vim.fn.setline(6, '    free := sum(amounts * 3, order: blocks)')
wait_for_colour('free', 'LaneReplay')
