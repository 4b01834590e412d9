(** A schedule says who computes which block, and in what order the results arrive. *)

From Coq Require Import Arith Lia List Permutation.
Import ListNotations.

Record schedule := {
  workers : nat;
  (** Given the count of blocks, the numbers of those in each share. Shares arrive in this order. *)
  shares : nat -> list (list nat);
  each_block_once : forall count, Permutation (seq 0 count) (concat (shares count));
}.

Section Blocks.
  Context {row result : Type}.

  Fixpoint cut (fuel size : nat) (rows : list row) : list (list row) :=
    match fuel, rows with
    | S fuel, _ :: _ => firstn size rows :: cut fuel size (skipn size rows)
    | _, _ => []
    end.

  (** The last block may be short. *)
  Definition blocks (size : nat) (rows : list row) := cut (length rows) (Nat.max 1 size) rows.

  (** One block for each worker. *)
  Definition chunks (s : schedule) (rows : list row) :=
    blocks ((length rows + workers s - 1) / workers s) rows.

  Lemma blocks_keep_the_rows size rows : concat (blocks size rows) = rows.
  Proof.
    unfold blocks. generalize (Nat.le_max_l 1 size) (le_n (length rows)).
    generalize (length rows) at 2 3 as fuel. generalize (Nat.max 1 size) as step.
    intros step fuel positive. revert rows.
    induction fuel as [|fuel IH]; intros [|first rest] enough; try easy.
    cbn [cut concat]. rewrite IH; [apply firstn_skipn | rewrite skipn_length; lia].
  Qed.

  (** What the workers send back: the result of each block, with the block's number. *)
  Definition arrivals (s : schedule) (work : list row -> result) (parts : list (list row)) :=
    map (fun block => (block, work (nth block parts []))) (concat (shares s (length parts))).

  Definition as_they_arrive s work parts : list result := map snd (arrivals s work parts).

  Definition in_block_order s work parts : list result :=
    let result_of block :=
      match find (fun arrival => fst arrival =? block) (arrivals s work parts) with
      | Some (_, found) => [found]
      | None => []
      end in
    flat_map result_of (seq 0 (length parts)).

  Lemma find_by_number (value : nat -> result) block arrived :
    In block arrived ->
    find (fun arrival => fst arrival =? block) (map (fun b => (b, value b)) arrived) = Some (block, value block).
  Proof.
    induction arrived as [|other rest IH]; [easy|]. simpl.
    destruct (Nat.eqb_spec other block) as [->|]; [easy | intros [|]; tauto].
  Qed.

  Lemma numbering_the_parts (work : list row -> result) parts :
    flat_map (fun block => [work (nth block parts [])]) (seq 0 (length parts)) = map work parts.
  Proof.
    induction parts as [|part rest IH]; [easy|]. simpl.
    now rewrite <- IH, <- seq_shift, !flat_map_concat_map, map_map.
  Qed.

  (** The right-hand side does not name the schedule. *)
  Theorem block_order_forgets_who_computed s work parts : in_block_order s work parts = map work parts.
  Proof.
    rewrite <- numbering_the_parts. unfold in_block_order, arrivals. rewrite !flat_map_concat_map.
    f_equal. apply map_ext_in. intros block is_a_block.
    rewrite (find_by_number (fun b => work (nth b parts []))); [easy|].
    exact (Permutation_in _ (each_block_once s _) is_a_block).
  Qed.
End Blocks.
