-- The window that shows what the server's commands make.
local M = {}

--- Shows a generated file beside the source, in one window for all of them. The cursor stays where it is,
--- since a long run may end while the user is typing.
function M.show(uri)
  local buffer = vim.uri_to_bufnr(uri)
  local window = vim.iter(vim.api.nvim_tabpage_list_wins(0)):find(function(window)
    return vim.b[vim.api.nvim_win_get_buf(window)].lane_generated
  end)
  vim.bo[buffer].swapfile = false
  if window then
    vim.api.nvim_win_set_buf(window, buffer)
  else
    window = vim.api.nvim_open_win(buffer, false, { split = 'right' })
  end
  -- The server writes the same file each time, so the buffer may hold an older text.
  vim.api.nvim_win_call(window, function()
    vim.cmd('silent edit!')
  end)
  vim.b[buffer].lane_generated = true
  vim.bo[buffer].autoread = true
  vim.bo[buffer].modifiable = false
end

return M
